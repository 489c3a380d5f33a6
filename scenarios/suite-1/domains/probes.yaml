entity: {en: "the {{ name }} space probe", es: "la sonda espacial {{ name }}"}
attributes:
  - name: {en: telemetry codec, es: el códec de telemetría}
  - name: {en: primary ground station, es: la estación terrestre principal}
  - name: {en: relay satellite, es: el satélite repetidor}
  - name: {en: downlink frequency, es: la frecuencia de bajada}
    quantity: {low: 2.1, high: 9.4, decimals: 1, unit: {en: GHz, es: GHz}}
  - name: {en: telemetry rate, es: la tasa de telemetría}
    quantity: {low: 110, high: 960, unit: {en: bit/s, es: bit/s}}
  - name: {en: transmitter power, es: la potencia del transmisor}
    quantity: {low: 12, high: 85, unit: {en: watts, es: vatios}}
