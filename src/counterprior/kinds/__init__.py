"""All that is particular to one kind of evidence. `counterprior.registry` lists them."""
