package registry

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"regexp"
	"slices"

	"software.sslmate.com/src/go-pkcs12"
)

// tlsConfig adds a private CA to the system's, and a client certificate, where given.
func tlsConfig(v *values) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca := v.given[varCA]; ca.isSet() {
		roots, err := loadRoots(ca, v.text(varTruststorePassword))
		if err != nil {
			return nil, err
		}
		config.RootCAs = roots
	}
	cert, key := v.given[varClientCert], v.given[varClientKey]
	if !cert.isSet() {
		if key.isSet() {
			return nil, configError("set "+string(varClientCert)+"_FILE too", "%s is set without a client certificate", key.origin)
		}
		return config, nil
	}
	certificate, err := loadClientCertificate(cert, key, v.text(varKeystorePassword))
	config.Certificates = []tls.Certificate{certificate}
	return config, err
}

func loadRoots(ca value, password string) (*x509.CertPool, error) {
	data, isPEM, err := readStore(ca)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if isPEM {
		if !roots.AppendCertsFromPEM(data) {
			return nil, configError("", "%s holds no certificate", ca.origin)
		}
		return roots, nil
	}
	certificates, err := pkcs12.DecodeTrustStore(data, password)
	if err != nil {
		return nil, storeError(ca, varTruststorePassword, err)
	}
	for _, certificate := range certificates {
		roots.AddCert(certificate)
	}
	return roots, nil
}

func loadClientCertificate(cert, key value, password string) (tls.Certificate, error) {
	data, isPEM, err := readStore(cert)
	if err != nil {
		return tls.Certificate{}, err
	}
	if !isPEM {
		return decodeKeystore(cert, data, password)
	}
	keyData := data
	if key.isSet() {
		if keyData, _, err = readStore(key); err != nil {
			return tls.Certificate{}, err
		}
	}
	if bytes.Contains(keyData, []byte("ENCRYPTED PRIVATE KEY")) || bytes.Contains(keyData, []byte("4,ENCRYPTED")) {
		return tls.Certificate{}, configError("pack it as PKCS#12: openssl pkcs12 -export -in cert.pem -inkey key.pem -out client.p12",
			"the PEM key in %s is encrypted", cmp.Or(key.origin, cert.origin))
	}
	certificate, err := tls.X509KeyPair(data, keyData)
	if err != nil {
		return certificate, configError("give the certificate's own key in "+string(varClientKey)+"_FILE",
			"cannot use the client certificate in %s: %v", cert.origin, err)
	}
	return certificate, nil
}

func decodeKeystore(store value, data []byte, password string) (tls.Certificate, error) {
	key, leaf, chain, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return tls.Certificate{}, storeError(store, varKeystorePassword, err)
	}
	certificate := tls.Certificate{PrivateKey: key, Leaf: leaf}
	for _, link := range slices.Insert(chain, 0, leaf) {
		certificate.Certificate = append(certificate.Certificate, link.Raw)
	}
	return certificate, nil
}

// readStore reads PEM or PKCS#12, and refuses Java's own formats.
func readStore(store value) (data []byte, isPEM bool, err error) {
	if data, err = store.bytes(); err != nil {
		return nil, false, err
	}
	if bytes.HasPrefix(data, []byte("\xFE\xED\xFE\xED")) || bytes.HasPrefix(data, []byte("\xCE\xCE\xCE\xCE")) {
		return nil, false, configError(
			fmt.Sprintf("convert it: keytool -importkeystore -srckeystore %q -destkeystore store.p12 -deststoretype PKCS12", store.file),
			"%s names a JKS store, which only Java can read", store.origin)
	}
	if block, _ := pem.Decode(data); block == nil {
		// Properties files and some secret stores put a whole PEM block on one line.
		data = regexp.MustCompile(`[ \t]*(-----(?:BEGIN|END) [A-Z ]+-----)[ \t]*`).ReplaceAll(data, []byte("\n$1\n"))
	}
	return data, bytes.Contains(data, []byte("-----BEGIN ")), nil
}

func storeError(store value, password variable, err error) error {
	hint := "check the file and " + string(password)
	if store.file == "" {
		hint = "to give a path, use the variable that ends in _FILE"
	}
	return configError(hint, "cannot read %s as PEM or PKCS#12: %v", store.origin, err)
}
