# docs/operating.md explains this file.
name: reelproof

x-reelproof: &reelproof
  build: .
  image: reelproof
  init: true
  restart: unless-stopped
  depends_on:
    database:
      condition: service_healthy
  environment:
    REELPROOF_DATABASE_URL: postgresql://reelproof:${DATABASE_PASSWORD:?Set it to letters and digits}@database/reelproof
    OPENAI_API_KEY:
    GEMINI_API_KEY:
    LABEL_STUDIO_API_KEY:
    # The app's port is open only to this host, so whatever reaches it with forwarding headers is your proxy.
    FORWARDED_ALLOW_IPS: "*"
  volumes:
    - ${FILMS:?Set it to the folder of films}:/films:ro
    - workspace:/workspace
    - models:/home/reelproof/.cache
    - faces:/home/reelproof/.insightface
    - studio-media:/studio-media

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: reelproof
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username reelproof
      interval: 3s
      retries: 20
    volumes:
      - database:/var/lib/postgresql/data

  app:
    <<: *reelproof
    ports:
      - 127.0.0.1:8501:8501

  worker:
    <<: *reelproof
    command: worker

  label-studio:
    profiles: [label-studio]
    image: heartexlabs/label-studio:1.23.2
    restart: unless-stopped
    environment:
      LABEL_STUDIO_DISABLE_SIGNUP_WITHOUT_LINK: "true"
      LABEL_STUDIO_USERNAME: ${LABEL_STUDIO_USERNAME:-}
      LABEL_STUDIO_PASSWORD: ${LABEL_STUDIO_PASSWORD:-}
      LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED: "true"
      LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT: /studio-media
      LABEL_STUDIO_COLLECT_ANALYTICS: "false"
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - studio:/label-studio/data
      - studio-media:/studio-media:ro

  sync:
    <<: *reelproof
    profiles: [label-studio]
    command: label-studio sync --watch --url http://label-studio:8080 --media-folder /studio-media

volumes:
  database:
  faces:
  models:
  studio:
  studio-media:
  workspace:
