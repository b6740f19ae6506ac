// The document's paths start at the root, which a proxy may have put under a prefix.
const root = new URL(".", location.href).href;

// Without `validatorUrl: null`, Swagger UI would send the document's address to an outside checker.
fetch("openapi.json")
  .then((response) => response.json())
  .then((document) => {
    const spec = { ...document, servers: [{ url: root.slice(0, -1) }] };
    SwaggerUIBundle({ spec, dom_id: "#api", deepLinking: true, validatorUrl: null });
  });
