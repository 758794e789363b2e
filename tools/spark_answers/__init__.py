"""Records what Spark answers to SQL queries: the reference for Parka's SQL front end."""
