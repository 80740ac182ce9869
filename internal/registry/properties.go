package registry

import (
	"cmp"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/schemagate/schemagate/internal/bounded"
	"github.com/schemagate/schemagate/internal/schema"
)

const propertyPrefix = "schema.registry."

// clientConfig is a Java client.properties file.
type clientConfig struct {
	path       string
	properties map[string]string
	values     map[variable]value
	err        error
}

// readClientConfig translates a Java client's settings, with or without its login.
func readClientConfig(path string, withLogin bool) (map[variable]value, error) {
	data, err := bounded.ReadFile(path, schema.MaxFileSize)
	if err != nil {
		return nil, configError("", "cannot read the client config: %v", err)
	}
	text, err := schema.Decode(data)
	if err != nil {
		return nil, configError("", "cannot read the client config %s: %v", path, err)
	}
	c := &clientConfig{path: path, properties: parseProperties(text.Content), values: map[variable]value{}}
	c.takeConnection()
	if withLogin {
		c.takeLogin()
	}
	return c.values, c.err
}

// get prefers a key under the prefix. In a file that also describes brokers, a bare
// ssl.* key is about them.
func (c *clientConfig) get(key string) string {
	text, found := c.properties[propertyPrefix+key]
	forBrokers := strings.HasPrefix(key, "ssl.") && c.properties["bootstrap.servers"] != ""
	if !found && !forBrokers {
		text = c.properties[key]
	}
	return strings.TrimSpace(text)
}

func (c *clientConfig) set(name variable, key, text string) {
	if strings.HasPrefix(text, "${") && strings.HasSuffix(text, "}") {
		c.err = configError("write the value itself, or remove the key and set "+string(name),
			"%s: %s uses a config provider, which only Java clients can run", c.path, key)
	}
	if text != "" {
		c.values[name] = value{text: text, origin: key + " in " + c.path}
	}
}

func (c *clientConfig) take(name variable, key string) { c.set(name, key, c.get(key)) }

func (c *clientConfig) takeFile(name variable, key string) {
	if file := c.get(key); file != "" {
		c.values[name] = value{file: file, origin: key + " in " + c.path}
	}
}

func (c *clientConfig) takeConnection() {
	c.take(varURL, propertyPrefix+"url")
	c.take(varLogicalCluster, "bearer.auth.logical.cluster")
	c.take(varIdentityPool, "bearer.auth.identity.pool.id")
	c.takeFile(varCA, "ssl.truststore.location")
	c.take(varCA, "ssl.truststore.certificates")
	c.take(varTruststorePassword, "ssl.truststore.password")
	c.takeFile(varClientCert, "ssl.keystore.location")
	c.take(varClientCert, "ssl.keystore.certificate.chain")
	c.take(varClientKey, "ssl.keystore.key")
	c.take(varKeystorePassword, "ssl.keystore.password")
	c.take(varMaxRetries, "max.retries")
	c.take(varRetryWait, "retries.wait.ms")
	c.take(varReadTimeout, "http.read.timeout.ms")
	if host := c.get("proxy.host"); host != "" {
		c.set(varProxy, "proxy.host", net.JoinHostPort(host, cmp.Or(c.get("proxy.port"), "80")))
	}
	var headers []string
	for _, key := range slices.Sorted(maps.Keys(c.properties)) {
		if name, ok := strings.CutPrefix(strings.TrimPrefix(key, propertyPrefix), "request.header."); ok {
			headers = append(headers, name+": "+c.properties[key])
		}
	}
	c.set(varHeaders, "request.header.*", strings.Join(headers, "\n"))
}

func (c *clientConfig) takeLogin() {
	const jaas = "sasl.jaas.config"
	switch source := c.get("basic.auth.credentials.source"); source {
	case "", "USER_INFO":
		c.take(varUserInfo, "basic.auth.user.info")
	case "SASL_INHERIT":
		c.set(varUserInfo, jaas, c.jaasOption("username")+":"+c.jaasOption("password"))
	case "URL":
	default:
		c.unknownSource("basic", "USER_INFO, URL or SASL_INHERIT")
	}
	switch source := c.get("bearer.auth.credentials.source"); source {
	case "SASL_OAUTHBEARER_INHERIT":
		c.take(varTokenURL, "sasl.oauthbearer.token.endpoint.url")
		c.set(varClientID, jaas, c.jaasOption("clientId"))
		c.set(varClientSecret, jaas, c.jaasOption("clientSecret"))
		c.set(varScope, jaas, c.jaasOption("scope"))
		fallthrough
	case "", "STATIC_TOKEN", "OAUTHBEARER":
		c.take(varBearerToken, "bearer.auth.token")
		c.take(varTokenURL, "bearer.auth.issuer.endpoint.url")
		c.take(varClientID, "bearer.auth.client.id")
		c.take(varClientSecret, "bearer.auth.client.secret")
		c.take(varScope, "bearer.auth.scope")
	default:
		c.unknownSource("bearer", "STATIC_TOKEN, OAUTHBEARER or SASL_OAUTHBEARER_INHERIT")
	}
}

func (c *clientConfig) unknownSource(kind, known string) {
	c.err = configError("use "+known+", or give the credentials in the environment",
		"%s: this %s.auth.credentials.source is not supported", c.path, kind)
}

func (c *clientConfig) jaasOption(name string) string {
	option := regexp.MustCompile(`\b` + name + `\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;]+))`)
	match := option.FindStringSubmatch(c.get("sasl.jaas.config"))
	if match == nil {
		return ""
	}
	return cmp.Or(match[1:]...)
}

// parseProperties reads the format of java.util.Properties.
func parseProperties(text string) map[string]string {
	entry := regexp.MustCompile(`^((?:\\.|[^\\=:\s])*)\s*[=:]?\s*(.*)$`)
	escape := regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|.)`)
	properties := map[string]string{}
	logical := ""
	for line := range strings.SplitSeq(text+"\n", "\n") {
		line = strings.TrimLeft(line, " \t\f")
		if logical == "" && (line == "" || line[0] == '#' || line[0] == '!') {
			continue
		}
		logical += line
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			logical = logical[:len(logical)-1]
			continue
		}
		match := entry.FindStringSubmatch(logical)
		properties[escape.ReplaceAllStringFunc(match[1], unescape)] = escape.ReplaceAllStringFunc(match[2], unescape)
		logical = ""
	}
	return properties
}

func unescape(escape string) string {
	if strings.ContainsRune("tnrfu", rune(escape[1])) {
		if char, _, _, err := strconv.UnquoteChar(escape, 0); err == nil {
			return string(char)
		}
	}
	return escape[1:]
}
