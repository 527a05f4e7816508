"""Records what an unmodified script gave to `create_agent`, and what each layer passed on."""
