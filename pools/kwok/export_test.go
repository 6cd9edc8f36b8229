package kwok

const ConfigMapName = configMapName
