package console

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

func TestTheSavingsPageHasABarForEachDayOfThePeriod(t *testing.T) {
	s, stored := serveLive(t, nil)
	_, err := stored.UpdateSavings(t.Context(), func(account *state.Savings) {
		account.At = time.Now().AddDate(0, 0, -100)
		account.Rates = map[string]ebbv1.SavingRate{"<b>general": {Nodes: 2, HourlyPrice: 0.5}}
	})
	require.NoError(t, err)

	page := s.get("savings?days=7")

	assert.Equal(t, 7, strings.Count(page.body, "<rect"))
	assert.Contains(t, page.text(), "A month at that rate 365.00")
	assert.Contains(t, page.body, "&lt;b&gt;general")
	assert.NotContains(t, page.body, "<b>general")
}
