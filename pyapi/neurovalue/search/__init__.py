"""Private. Behaviour in a menu search. Nothing here is public: see `studies.search`."""
