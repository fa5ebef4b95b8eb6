"""The test of concordance, and the latent class model behind it."""
