backend: {name: kwok}
rbac: {allowSizing: true}
settings: {replacement: {enabled: true}}
