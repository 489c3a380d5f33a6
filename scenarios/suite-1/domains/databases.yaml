# An attribute with a `quantity` takes numbers from that range; any other takes invented names.
entity: {en: "{{ name }}DB", es: "{{ name }}DB"}
attributes:
  - name: {en: replication algorithm, es: el algoritmo de replicación}
  - name: {en: storage engine, es: el motor de almacenamiento}
  - name: {en: query language, es: el lenguaje de consulta}
  - name: {en: write buffer size, es: el tamaño del búfer de escritura}
    quantity: {low: 12, high: 96, unit: {en: MiB, es: MiB}}
  - name: {en: checkpoint interval, es: el intervalo de sincronización}
    quantity: {low: 15, high: 95, unit: {en: seconds, es: segundos}}
  - name: {en: maximum key length, es: la longitud máxima de clave}
    quantity: {low: 120, high: 980, unit: {en: bytes, es: bytes}}
