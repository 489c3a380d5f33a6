"""Threads and the event loop, and keeping users' code from ending or blocking them."""
