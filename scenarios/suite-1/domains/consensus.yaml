entity: {en: "the {{ name }} consensus algorithm", es: "la variante de consenso {{ name }}"}
attributes:
  - name: {en: leader election scheme, es: el método de elección de líder}
  - name: {en: signature scheme, es: el esquema de firma}
  - name: {en: reference implementation, es: la implementación de referencia}
  - name: {en: election timeout, es: el plazo de elección}
    quantity: {low: 150, high: 950, unit: {en: ms, es: ms}}
  - name: {en: heartbeat interval, es: el intervalo de latido}
    quantity: {low: 15, high: 95, unit: {en: ms, es: ms}}
  - name: {en: committee size, es: el tamaño del comité}
    quantity: {low: 11, high: 97, unit: {en: nodes, es: nodos}}
