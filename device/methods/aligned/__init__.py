"""The default method: a template that is aligned to what the histograms propose, and a bagged vote."""
