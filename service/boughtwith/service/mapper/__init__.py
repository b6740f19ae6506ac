"""The mapper: reads a company's own topics, and passes on what the mapping makes of them."""
