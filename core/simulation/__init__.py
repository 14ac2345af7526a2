"""Virtual landscapes and species, whose true niches are known."""
