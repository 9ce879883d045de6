# The optional Parquet writer, and the fleet queries. The top Makefile includes this.
