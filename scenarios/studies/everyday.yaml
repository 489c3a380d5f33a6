# The bundled scenarios: sixteen faults that real memories have, each with its mirror.
scenarios: ../everyday
