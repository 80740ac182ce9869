package source

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/schemagate/schemagate/internal/format/jsontree"
)

// ByScale spells a number as a decimal with its scale: 1e-3 is 0.001, but 0.10 is not 0.1.
func ByScale(text string) string {
	digits, exponent := decimal(text)
	return digits + "e" + strconv.Itoa(exponent)
}

// ByValue spells equal numbers alike.
func ByValue(text string) string {
	digits, exponent := decimal(text)
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return "0"
	}
	return significant + "e" + strconv.Itoa(exponent+len(digits)-len(significant))
}

// decimal splits a number into signed digits and a power of ten.
func decimal(text string) (digits string, exponent int) {
	mantissa, power, _ := strings.Cut(strings.ToLower(text), "e")
	parsed, _ := strconv.ParseInt(power, 10, 32) // zero if absent, and clamped if absurd
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits = strings.TrimLeft(whole+fraction, "0")
	if digits == "" {
		digits = "0"
	} else if negative {
		digits = "-" + digits
	}
	return digits, int(parsed) - len(fraction)
}

// MaxDigits bounds the digits and the exponent of a number that is computed with.
const MaxDigits = 1000

// Rational returns a number's exact value, or nil if it is no number or is past MaxDigits.
func Rational(value *jsontree.Value) *big.Rat {
	if !value.Is(jsontree.Number) {
		return nil
	}
	if whole, err := strconv.ParseInt(value.Text, 10, 64); err == nil {
		return new(big.Rat).SetInt64(whole)
	}
	if digits, exponent := decimal(value.Text); len(digits) > MaxDigits || exponent > MaxDigits || exponent < -MaxDigits {
		return nil
	}
	number, _ := new(big.Rat).SetString(value.Text)
	return number
}
