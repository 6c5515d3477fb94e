"""The register machine on which every algorithm's programs run."""
