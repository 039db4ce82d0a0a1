FROM python:3.11-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --create-home --uid 1000 reelproof \
    && install --directory --owner reelproof /workspace /home/reelproof/.cache /home/reelproof/.insightface /studio-media

USER reelproof
ENV REELPROOF_WORKSPACE=/workspace
WORKDIR /workspace
ENTRYPOINT ["reelproof"]
CMD ["review", "--host", "0.0.0.0"]
