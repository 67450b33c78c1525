resources:
  - name: settings
    type: ConfigMap
    properties:
      revision: {{ .revision }}
  - name: servers
    type: Deployment
    properties:
      revision: {{ .revision }}
      image: counter:{{ .version }}
{{- if .exporter }}
  - name: exporter
    type: Deployment
{{- end }}
