"""The Streamlit pages. They are thin: each calls the functions that the command line does."""
