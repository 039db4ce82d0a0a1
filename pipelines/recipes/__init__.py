"""Small generated tasks on which VideoDetective's memory is trained and tested without a dataset."""
