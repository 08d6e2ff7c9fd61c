"""Durable state: records in Redis, files on disk, and the Celery queues."""
