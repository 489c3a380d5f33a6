entity: {en: "the {{ name }} yeast pathway", es: "la ruta de levadura {{ name }}"}
attributes:
  - name: {en: host strain, es: la cepa huésped}
  - name: {en: main promoter, es: el promotor principal}
  - name: {en: carrier plasmid, es: el plásmido portador}
  - name: {en: rated titre, es: el rendimiento nominal}
    quantity: {low: 1.2, high: 9.8, decimals: 1, unit: {en: g/L, es: g/L}}
  - name: {en: fermentation time, es: el tiempo de fermentación}
    quantity: {low: 18, high: 96, unit: {en: hours, es: horas}}
  - name: {en: inducer dose, es: la dosis de inductor}
    quantity: {low: 1.1, high: 9.5, decimals: 1, unit: {en: mM, es: mM}}
