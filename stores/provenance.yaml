# Each claim is kept with its source, its date and its reliability.
summary: provenance
