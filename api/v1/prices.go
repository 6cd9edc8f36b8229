package v1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HoursPerMonth turns an hourly price into a monthly one, as the clouds do.
const HoursPerMonth = 730

// PriceSource says where a price comes from.
type PriceSource string

// The sources, the surest first.
const (
	PriceFromSettings PriceSource = "settings"
	PriceFromList     PriceSource = "list"
	// PriceEstimated is for spot and Windows machines, and for a type or a region that no list has.
	PriceEstimated PriceSource = "estimate"
)

// Cloud names one whose prices are built in.
type Cloud string

// The clouds.
const (
	AWS    Cloud = "aws"
	Azure  Cloud = "azure"
	Google Cloud = "google"
)

// PriceList names a built-in list of prices. They are in US dollars.
type PriceList struct {
	Cloud Cloud `json:"cloud"`
	// Date is the day on which its prices held, as 2006-01-02.
	Date   string `json:"date"`
	Source string `json:"source"`
}

// SavingsReport is the answer of `ebb savings`.
type SavingsReport struct {
	metav1.TypeMeta `json:",inline"`
	// Since is the start of the first day, in UTC. Until is now, or when a sidecar was last heard.
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until"`
	Method string    `json:"method"`
	Saved
	// Rate is what is being saved at the end.
	Rate  SavingRate   `json:"rate"`
	Pools []PoolSaving `json:"pools"`
	// Days are the oldest first, from the first on record.
	Days []DaySaving `json:"days"`
}

// Saved is what was not spent over some time. It is negative in a pool that Ebb has grown.
type Saved struct {
	NodeHours float64 `json:"nodeHours"`
	Amount    float64 `json:"amount"`
}

// Plus returns the sum.
func (s Saved) Plus(other Saved) Saved {
	return Saved{s.NodeHours + other.NodeHours, s.Amount + other.Amount}
}

// SavingRate is how much less is running than without Ebb.
type SavingRate struct {
	Nodes       float64 `json:"nodes"`
	HourlyPrice float64 `json:"hourlyPrice"`
}

// Plus returns the sum.
func (r SavingRate) Plus(other SavingRate) SavingRate {
	return SavingRate{r.Nodes + other.Nodes, r.HourlyPrice + other.HourlyPrice}
}

// PoolSaving is one pool's part.
type PoolSaving struct {
	Pool string `json:"pool"`
	Saved
	Rate SavingRate `json:"rate"`
}

// DaySaving is one day's part.
type DaySaving struct {
	// Day is a date in UTC, as 2006-01-02.
	Day string `json:"day"`
	Saved
	Pools map[string]Saved `json:"pools,omitempty"`
}
