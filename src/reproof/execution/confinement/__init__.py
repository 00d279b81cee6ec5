"""Plans how a run is confined. processes/confinement/ and guest/confinement/ carry the plan out."""
