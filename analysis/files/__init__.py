"""Reading tables and writing files, for the whole product."""
