package registry_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/schemagate/schemagate/internal/registry"
	"github.com/schemagate/schemagate/internal/registry/registrytest"
)

func asPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func TestTLS(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	cert := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))))
	certPEM, keyPEM := asPEM("CERTIFICATE", cert.Raw), asPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))

	plain, _ := start(t)
	server := httptest.NewUnstartedServer(plain)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AddCert(cert)
	server.StartTLS()
	defer server.Close()

	caPEM := asPEM("CERTIFICATE", server.Certificate().Raw)
	ca := env + "CA_CERT_FILE=" + write(t, caPEM)
	keystore := write(t, string(must(pkcs12.Modern.Encode(key, cert, nil, password))))
	truststore := write(t, string(must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{server.Certificate()}, "changeit"))))
	read := func(url string, settings ...string) error {
		return errOf(registrytest.Connect(t, url, settings...).Latest(t.Context(), "orders"))
	}
	for name, settings := range map[string][]string{
		"two PEM files":   {ca, env + "CLIENT_CERT_FILE=" + write(t, certPEM), env + "CLIENT_KEY_FILE=" + write(t, keyPEM)},
		"one PEM file":    {ca, env + "CLIENT_CERT_FILE=" + write(t, keyPEM+certPEM)},
		"PEM on one line": {env + "CA_CERT=" + strings.ReplaceAll(caPEM, "\n", " "), env + "CLIENT_CERT=" + certPEM, env + "CLIENT_KEY=" + keyPEM},
		"PKCS#12": {
			env + "CA_CERT_FILE=" + truststore, env + "TRUSTSTORE_PASSWORD=changeit",
			env + "CLIENT_CERT_FILE=" + keystore, env + "KEYSTORE_PASSWORD_FILE=" + write(t, password),
		},
	} {
		equal(t, name, read(server.URL, settings...), nil)
	}

	properties := strings.NewReplacer("@", "\nschema.registry.ssl.", `\`, `\\`).Replace("@truststore.location=" + truststore +
		"@truststore.password=changeit@keystore.location=" + keystore + "@keystore.password=" + password)
	client := must(registry.New(registry.Options{URL: server.URL, ClientConfig: write(t, properties), Getenv: registrytest.Getenv()}))
	equal(t, "client.properties", errOf(client.Latest(t.Context(), "orders")), nil)

	fails(t, read(server.URL), registry.Network, "not trusted", "SCHEMA_REGISTRY_CA_CERT_FILE")
	fails(t, read(server.URL, ca), registry.Network, "SCHEMA_REGISTRY_CLIENT_CERT_FILE")
	fails(t, read(strings.Replace(plain.URL, "http:", "https:", 1)), registry.Network, "does not speak TLS")
	fails(t, errOf(newClient(server.URL, env+"CLIENT_CERT_FILE="+keystore)), registry.Config, "SCHEMA_REGISTRY_KEYSTORE_PASSWORD")
}
