package registry

import (
	"strconv"
	"strings"

	"github.com/schemagate/schemagate/internal/bounded"
	"github.com/schemagate/schemagate/internal/schema"
)

// variable is one connection setting, named as in the environment.
type variable string

// Each variable has a twin ending in _FILE, which names a file that holds the value.
const (
	varURL                variable = "SCHEMA_REGISTRY_URL"
	varUserInfo           variable = "SCHEMA_REGISTRY_BASIC_AUTH_USER_INFO"
	varBearerToken        variable = "SCHEMA_REGISTRY_BEARER_TOKEN"
	varTokenURL           variable = "SCHEMA_REGISTRY_OAUTH_TOKEN_URL"
	varClientID           variable = "SCHEMA_REGISTRY_OAUTH_CLIENT_ID"
	varClientSecret       variable = "SCHEMA_REGISTRY_OAUTH_CLIENT_SECRET"
	varScope              variable = "SCHEMA_REGISTRY_OAUTH_SCOPE"
	varLogicalCluster     variable = "SCHEMA_REGISTRY_LOGICAL_CLUSTER"
	varIdentityPool       variable = "SCHEMA_REGISTRY_IDENTITY_POOL_ID"
	varHeaders            variable = "SCHEMA_REGISTRY_HEADERS"
	varCA                 variable = "SCHEMA_REGISTRY_CA_CERT"
	varTruststorePassword variable = "SCHEMA_REGISTRY_TRUSTSTORE_PASSWORD"
	varClientCert         variable = "SCHEMA_REGISTRY_CLIENT_CERT"
	varClientKey          variable = "SCHEMA_REGISTRY_CLIENT_KEY"
	varKeystorePassword   variable = "SCHEMA_REGISTRY_KEYSTORE_PASSWORD"
	varProxy              variable = "SCHEMA_REGISTRY_PROXY"
	varMaxRetries         variable = "SCHEMA_REGISTRY_MAX_RETRIES"
	varRetryWait          variable = "SCHEMA_REGISTRY_RETRY_WAIT_MS"
	varReadTimeout        variable = "SCHEMA_REGISTRY_READ_TIMEOUT_MS"
)

// loginVariables say who we are. They come from one place only, never a mixture.
var loginVariables = []variable{varUserInfo, varBearerToken, varTokenURL}

var allVariables = []variable{
	varURL, varUserInfo, varBearerToken, varTokenURL, varClientID, varClientSecret, varScope,
	varLogicalCluster, varIdentityPool, varHeaders, varCA, varTruststorePassword, varClientCert,
	varClientKey, varKeystorePassword, varProxy, varMaxRetries, varRetryWait, varReadTimeout,
}

// value is a setting as it was given: in place, or as the name of a file.
type value struct {
	text, file string
	// origin names the setting for messages, which never repeat its text.
	origin string
}

func (v value) isSet() bool { return v.text != "" || v.file != "" }

func (v value) bytes() ([]byte, error) {
	if v.file == "" {
		return []byte(v.text), nil
	}
	data, err := bounded.ReadFile(v.file, schema.MaxFileSize)
	if err != nil {
		// The name is left out: people put the secret itself there by mistake.
		return nil, configError("it must hold the path of a readable file",
			"cannot read the file that %s names: %v", v.origin, innermost(err))
	}
	return data, nil
}

// values are the connection settings. The first fault in reading them is kept in err.
type values struct {
	given map[variable]value
	err   error
}

// gatherValues lays the flag over the environment over the properties file.
func gatherValues(options Options) (*values, error) {
	v := &values{given: map[variable]value{}}
	for _, name := range allVariables {
		text, file := options.Getenv(string(name)), options.Getenv(string(name)+"_FILE")
		switch {
		case text != "" && file != "":
			v.fail(configError("unset one of them", "both %s and %[1]s_FILE are set", name))
		case file != "":
			v.given[name] = value{file: file, origin: string(name) + "_FILE"}
		case strings.TrimSpace(text) != "":
			v.given[name] = value{text: text, origin: string(name)}
		}
	}
	if options.URL != "" {
		v.given[varURL] = value{text: options.URL, origin: "--registry"}
	}
	if options.ClientConfig == "" {
		return v, nil
	}
	fromFile, err := readClientConfig(options.ClientConfig, len(v.logins()) == 0)
	for name, setting := range fromFile {
		if !v.given[name].isSet() {
			v.given[name] = setting
		}
	}
	return v, err
}

// logins lists the ways of logging in that are set.
func (v *values) logins() []string {
	var origins []string
	for _, name := range loginVariables {
		if v.given[name].isSet() {
			origins = append(origins, v.given[name].origin)
		}
	}
	return origins
}

func (v *values) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

// text returns a setting without the white space that editors and `echo` add.
func (v *values) text(name variable) string {
	data, err := v.given[name].bytes()
	decoded, _ := schema.Decode(data) // a password need not be UTF-8
	text := strings.TrimSpace(decoded.Content)
	if err == nil && text == "" && v.given[name].file != "" {
		err = configError("", "the file that %s names is empty", v.given[name].origin)
	}
	v.fail(err)
	return text
}

func (v *values) number(name variable, fallback, least, most int) int {
	text := v.text(name)
	if text == "" {
		return fallback
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < least || number > most {
		v.fail(configError("", "%s must be a whole number from %d to %d", v.given[name].origin, least, most))
	}
	return number
}
