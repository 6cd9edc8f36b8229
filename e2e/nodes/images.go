package nodes

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// Image is the name of an image that a guest has. There is no registry.
type Image string

// The images, which all have [ImageTag].
const (
	// EbbImage is the Dockerfile's last stage, around the binary under test.
	EbbImage        Image = "localhost/ebb"
	AutoscalerImage Image = "localhost/cluster-autoscaler"
	// GuestImage runs the command in the folder guest.
	GuestImage Image = "localhost/guest"
)

// ImageTag is not "latest", which a kubelet would always pull.
const ImageTag = "test"

// Reference returns the name with its tag.
func (i Image) Reference() string { return string(i) + ":" + ImageTag }

func (i Image) archive(dir string) string { return filepath.Join(dir, filepath.Base(string(i))+".tar") }

// buildImages writes each image's archive to dir.
func buildImages(ctx context.Context, parts Parts, dir string) (err error) {
	scratch, err := os.MkdirTemp(dir, "images")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	c := commands{dir: scratch, env: []string{"BUILDAH_ISOLATION=chroot"}}
	build := func(image Image, args ...string) {
		c.run(ctx, "buildah", append([]string{
			"--storage-driver=vfs", "--root=" + filepath.Join(scratch, "store"), "--runroot=" + filepath.Join(scratch, "run"),
			"build", "--pull=never", "--tag=docker-archive:" + image.archive(dir) + ":" + image.Reference(),
		}, args...)...)
	}

	// The Dockerfile's first stage would need a registry, so a folder with what it makes takes its place.
	_, here, _, _ := runtime.Caller(0)
	checkout := filepath.Join(filepath.Dir(here), "../..")
	const authorities = "/etc/ssl/certs/ca-certificates.crt"
	c.run(ctx, "install", "-D", parts.Ebb, "stage/src/ebb")
	c.run(ctx, "install", "-D", "--mode=644", filepath.Join(checkout, "LICENSE"), "stage/src/LICENSE")
	c.run(ctx, "install", "-D", "--mode=644", authorities, "stage"+authorities)
	build(EbbImage, "--build-context=build="+filepath.Join(scratch, "stage"), checkout)

	for image, binary := range map[Image]string{AutoscalerImage: parts.Autoscaler, GuestImage: parts.guest} {
		name := filepath.Base(string(image))
		recipe := filepath.Join(scratch, name+".Containerfile")
		if err := os.WriteFile(recipe, []byte("FROM scratch\nCOPY . /\nENTRYPOINT [\"/"+name+"\"]\n"), 0o600); err != nil {
			return err
		}
		c.run(ctx, "install", "-D", binary, filepath.Join(name, name))
		build(image, "--file="+recipe, name)
	}
	return c.err
}
