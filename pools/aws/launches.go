package aws

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ebb-autoscaler/ebb/pools"
)

const recentActivities = 20

// shortage matches AWS's accounts of a lack of machines, addresses or quota. An activity has no error code.
var shortage = regexp.MustCompile(`(?i)capacity|sufficient|quota|limit|exceeded|SpotMaxPriceTooLow|free addresses`)

// launchFailure says why a group has fewer machines than it should, or returns
// nil if it has them all or they may still come.
func (b *backend) launchFailure(ctx context.Context, g group) *pools.InstanceError {
	if len(g.placeholders()) == 0 {
		return nil
	}
	if g.hasSuspended("Launch") {
		return &pools.InstanceError{Code: "LaunchSuspended", Message: "The Launch process of Auto Scaling group " + g.name + " is suspended."}
	}
	// Those in progress come first, then the newest.
	recent, err := b.autoscaling.DescribeScalingActivities(ctx, &autoscaling.DescribeScalingActivitiesInput{
		AutoScalingGroupName: &g.name,
		MaxRecords:           aws.Int32(recentActivities),
	})
	if err != nil {
		// The autoscaler then gives up by its own timer, only later.
		b.options.Logger.Error(describeScalingActivities.failed(err), "Cannot tell whether launches are failing", "pool", g.id)
		return nil
	}
	i := slices.IndexFunc(recent.Activities, func(a types.Activity) bool {
		return strings.HasPrefix(aws.ToString(a.Description), "Launching")
	})
	if i < 0 {
		return nil
	}
	launch := recent.Activities[i]
	if launch.StatusCode != types.ScalingActivityStatusCodeFailed || aws.ToTime(launch.StartTime).Before(b.history(g.name).lastGrowth()) {
		return nil
	}
	message := cmp.Or(aws.ToString(launch.StatusMessage), aws.ToString(launch.Description))
	if shortage.MatchString(message) {
		return &pools.InstanceError{Code: "InsufficientCapacity", Message: message, OutOfResources: true}
	}
	return &pools.InstanceError{Code: "LaunchFailed", Message: message}
}
