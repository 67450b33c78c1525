resources:
  - name: orders
    template: database.yaml
    properties:
      size: {{ get . "size" 10 }}
{{- range .services }}
  - name: {{ . }}
    type: Service
    properties:
      image: {{ . }}:{{ $.version }}
{{- end }}
