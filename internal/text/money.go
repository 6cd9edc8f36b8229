package text

import (
	"math"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// Money has no sign of a currency, since prices in the settings may be in any. It reads like 0.0416, 12.50 or 1,121.
func Money(amount float64) string {
	switch size := math.Abs(amount); {
	case size < 0.00005:
		return "0.00"
	case size < 0.1:
		return english.Sprintf("%.4f", amount)
	case size < 1000:
		return english.Sprintf("%.2f", amount)
	}
	return english.Sprintf("%.0f", amount)
}
