"""The API. Each route turns a message into calls of the library, and their result into a reply."""
