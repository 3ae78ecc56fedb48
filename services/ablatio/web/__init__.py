"""Pages and the report: templates, assets and what they show. Nothing here reads the database."""
