package registrytest

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/schemagate/schemagate/internal/format/jsontree"
)

func printJSONSchema(text string, normalize bool) (string, error) {
	value, err := jsontree.Parse(text, jsontree.Dialect{TrailingText: true})
	if err != nil {
		return "", err
	}
	return respell(value, normalize, javaDecimal).JSON(), nil
}

// respell rewrites a value in place, with Java's spelling of fractions.
func respell(value *jsontree.Value, sortKeys bool, fraction func(string) string) *jsontree.Value {
	if value.Kind == jsontree.Number && strings.ContainsAny(value.Text, ".eE") {
		value.Text = fraction(value.Text)
	}
	for _, item := range value.Items {
		respell(item, sortKeys, fraction)
	}
	for _, member := range value.Members {
		respell(member.Value, sortKeys, fraction)
	}
	if sortKeys {
		slices.SortFunc(value.Members, func(a, b jsontree.Member) int { return strings.Compare(a.Key, b.Key) })
	}
	return value
}

// javaDecimal spells a number as BigDecimal does, which keeps its scale.
func javaDecimal(text string) string {
	mantissa, power, _ := strings.Cut(strings.ToLower(text), "e")
	whole, decimals, _ := strings.Cut(mantissa, ".")
	exponent, _ := strconv.Atoi(power) // 0 if there is none
	unscaled, _ := new(big.Int).SetString(whole+decimals, 10)
	digits, sign := strings.TrimPrefix(unscaled.String(), "-"), strings.Repeat("-", max(-unscaled.Sign(), 0))
	scale := len(decimals) - exponent
	switch adjusted := len(digits) - 1 - scale; {
	case scale == 0:
		return sign + digits
	case scale > 0 && adjusted >= -6:
		digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
		return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	default:
		return sign + strings.TrimSuffix(digits[:1]+"."+digits[1:], ".") + fmt.Sprintf("E%+d", adjusted)
	}
}

// javaDouble spells a number of ordinary size as Double does.
func javaDouble(text string) string {
	number, err := strconv.ParseFloat(text, 64)
	if size := math.Abs(number); err != nil || size >= 1e7 || size < 1e-3 && size != 0 {
		return text
	}
	if text = strconv.FormatFloat(number, 'f', -1, 64); !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
