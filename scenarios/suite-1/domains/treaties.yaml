entity: {en: "the Treaty of {{ name }}", es: "la Convención de {{ name }}"}
attributes:
  - name: {en: depositary state, es: el Estado depositario}
  - name: {en: secretariat seat, es: la sede de la secretaría}
  - name: {en: arbitration venue, es: la sede de arbitraje}
  - name: {en: withdrawal notice period, es: el plazo de denuncia}
    quantity: {low: 12, high: 72, unit: {en: months, es: meses}}
  - name: {en: buffer zone width, es: la anchura de la zona neutral}
    quantity: {low: 12, high: 95, unit: {en: km, es: km}}
  - name: {en: annual fishing quota, es: la cuota anual de pesca}
    quantity: {low: 120, high: 980, unit: {en: tonnes, es: toneladas}}
