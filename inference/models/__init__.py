"""Models: the chat-model interface, the backbone interface and the image-text space."""
