package aws

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ebb-autoscaler/ebb/pools"
)

// launchSpec is what a group says of its next machine.
type launchSpec struct {
	instanceType string
	// least replaces instanceType in a group that picks types by their attributes.
	least *hardware
	// diskGiB is 0 unless there is exactly one volume, which must then be the kubelet's.
	diskGiB int64
}

type hardware struct {
	cpus      int64
	memoryMiB int64
	// gpus counts only NVIDIA's.
	gpus int64
	arm  bool
}

// launchSpec reads the group's launch template or configuration. Of several overrides, the first counts.
func (b *backend) launchSpec(ctx context.Context, g group) (launchSpec, error) {
	template := g.LaunchTemplate
	if policy := g.MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		template = policy.LaunchTemplate.LaunchTemplateSpecification
	}
	var override types.LaunchTemplateOverrides
	if overrides := g.overrides(); len(overrides) > 0 {
		override = overrides[0]
	}
	if template = cmp.Or(override.LaunchTemplateSpecification, template); template == nil {
		return b.launchConfiguration(ctx, g)
	}
	spec, err := b.ec2.launchTemplate(ctx,
		aws.ToString(template.LaunchTemplateId), aws.ToString(template.LaunchTemplateName), cmp.Or(aws.ToString(template.Version), "$Default"))
	if err != nil {
		return launchSpec{}, err
	}
	if least := leastHardware(override.InstanceRequirements); least != nil || override.InstanceType != nil {
		spec.instanceType, spec.least = aws.ToString(override.InstanceType), least
	}
	return spec, nil
}

func (b *backend) launchConfiguration(ctx context.Context, g group) (launchSpec, error) {
	name := aws.ToString(g.LaunchConfigurationName)
	if name == "" {
		return launchSpec{}, fmt.Errorf("%w: Auto Scaling group %s has no launch template or configuration", pools.ErrUnsupported, g.name)
	}
	described, err := b.autoscaling.DescribeLaunchConfigurations(ctx, &autoscaling.DescribeLaunchConfigurationsInput{LaunchConfigurationNames: []string{name}})
	if err != nil {
		return launchSpec{}, describeLaunchConfigurations.failed(err)
	}
	if len(described.LaunchConfigurations) == 0 {
		return launchSpec{}, fmt.Errorf("there is no launch configuration %s", name)
	}
	found := described.LaunchConfigurations[0]
	spec := launchSpec{instanceType: aws.ToString(found.InstanceType)}
	if disks := found.BlockDeviceMappings; len(disks) == 1 && disks[0].Ebs != nil {
		spec.diskGiB = int64(aws.ToInt32(disks[0].Ebs.VolumeSize))
	}
	return spec, nil
}

func (b *backend) hardware(ctx context.Context, spec launchSpec) (hardware, error) {
	switch {
	case spec.instanceType != "":
		return b.instanceTypes.Get(spec.instanceType, func() (hardware, error) { return b.ec2.instanceType(ctx, spec.instanceType) })
	case spec.least != nil:
		return *spec.least, nil
	}
	return hardware{}, fmt.Errorf("%w: its launch template names neither an instance type nor requirements", pools.ErrUnsupported)
}

func leastHardware(wanted *types.InstanceRequirements) *hardware {
	if wanted == nil || wanted.VCpuCount == nil || wanted.MemoryMiB == nil {
		return nil
	}
	least := &hardware{
		cpus:      int64(aws.ToInt32(wanted.VCpuCount.Min)),
		memoryMiB: int64(aws.ToInt32(wanted.MemoryMiB.Min)),
		arm:       isOnlyGraviton(wanted.CpuManufacturers),
	}
	if wanted.AcceleratorCount != nil {
		least.gpus = leastGPUs(wanted.AcceleratorManufacturers, wanted.AcceleratorCount.Min)
	}
	return least
}

// leastGPUs and isOnlyGraviton are generic because EC2 and Auto Scaling each have a type for the same names.
func leastGPUs[Maker ~string](makers []Maker, count *int32) int64 {
	if len(makers) != 1 || makers[0] != "nvidia" {
		return 0
	}
	return int64(aws.ToInt32(count))
}

func isOnlyGraviton[Maker ~string](makers []Maker) bool {
	return len(makers) == 1 && makers[0] == "amazon-web-services"
}
