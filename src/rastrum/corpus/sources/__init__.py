"""Where scores come from: folders, archives, PDMX, downloads and the starter corpus."""
