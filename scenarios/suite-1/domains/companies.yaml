entity: {en: "{{ name }} Industries", es: "Industrias {{ name }}"}
attributes:
  - name: {en: parent company, es: la empresa matriz}
  - name: {en: home city, es: la ciudad sede}
  - name: {en: flagship product, es: el producto estrella}
  - name: {en: supplier payment term, es: el plazo de pago a proveedores}
    quantity: {low: 14, high: 95, unit: {en: days, es: días}}
  - name: {en: standard warranty, es: la garantía estándar}
    quantity: {low: 12, high: 84, unit: {en: months, es: meses}}
  - name: {en: delivery fleet size, es: el tamaño de la flota de reparto}
    quantity: {low: 110, high: 940, unit: {en: trucks, es: camiones}}
