// Package deploy_test checks that the deployment files agree with the proxy and with each other.
package deploy_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/scproxy/scproxy/proxy"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readManifests returns each object by its kind and name, such as "Service/scproxy".
func readManifests(t *testing.T) map[string]gjson.Result {
	files, err := filepath.Glob("kubernetes/*.yaml*")
	must(t, err)
	objects := map[string]gjson.Result{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
			var document any
			err := decoder.Decode(&document)
			if errors.Is(err, io.EOF) {
				break
			}
			must(t, err)
			asJSON, err := json.Marshal(document)
			must(t, err)
			object := gjson.ParseBytes(asJSON)
			objects[object.Get("kind").Str+"/"+object.Get("metadata.name").Str] = object
		}
	}
	return objects
}

// mountedConfig loads the file that the proxy's container is started with.
func mountedConfig(t *testing.T, objects map[string]gjson.Result) (cfg proxy.Config, pod, container gjson.Result) {
	pod = objects["Deployment/scproxy"].Get("spec.template.spec")
	container = pod.Get("containers.0")
	for name := range objects["Secret/"+container.Get("envFrom.0.secretRef.name").Str].Get("stringData").Map() {
		t.Setenv(name, "filled-in")
	}
	folder, name := path.Split(container.Get("args.2").Str)
	text := objects["ConfigMap/"+pod.Get("volumes.0.configMap.name").Str].Get("data").Map()[name]
	if mount := container.Get("volumeMounts.0"); !text.Exists() || mount.Get("mountPath").Str+"/" != folder || mount.Get("subPath").Exists() {
		t.Fatalf("%s%s is not a file that the kubelet would keep up to date", folder, name)
	}
	file := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(file, []byte(text.Str), 0o600))
	cfg, err := proxy.LoadConfig(file)
	must(t, errors.Join(err, cfg.CheckServer()))
	return cfg, pod, container
}

func TestTheGracePeriodAndMemoryLimitFitTheConfig(t *testing.T) {
	cfg, pod, container := mountedConfig(t, readManifests(t))
	seconds := pod.Get("terminationGracePeriodSeconds").Int() - container.Get("lifecycle.preStop.sleep.seconds").Int()
	if grace := time.Duration(seconds) * time.Second; grace <= cfg.Timeouts.Shutdown.Duration || cfg.Timeouts.Shutdown.Duration < cfg.Vote.Timeout.Duration {
		t.Errorf("a pod has %v to stop, the proxy takes %v, and a vote %v", grace, cfg.Timeouts.Shutdown, cfg.Vote.Timeout)
	}
	heap, heapErr := strconv.Atoi(strings.TrimSuffix(container.Get(`env.#(name=="GOMEMLIMIT").value`).Str, "MiB"))
	limit, limitErr := strconv.Atoi(strings.TrimSuffix(container.Get("resources.limits.memory").Str, "Mi"))
	must(t, errors.Join(heapErr, limitErr))
	if heap < 2*cfg.Vote.MaxMemoryMB || limit < heap+heap/4 {
		t.Errorf("votes may hold %d MiB, GOMEMLIMIT is %d and the limit is %d", cfg.Vote.MaxMemoryMB, heap, limit)
	}
}

func TestTheProbesPassWithoutTheAdminToken(t *testing.T) {
	cfg, _, container := mountedConfig(t, readManifests(t))
	cfg.SetUpstream("http://127.0.0.1:1/v1")
	cfg.Store = proxy.StoreConfig{Path: filepath.Join(t.TempDir(), "budgets.db")}
	p, err := proxy.New(cfg)
	must(t, err)
	defer p.Close()
	image, err := os.ReadFile("../Dockerfile")
	must(t, err)
	for _, name := range []string{"readinessProbe", "livenessProbe"} {
		probe, w := container.Get(name+".httpGet"), httptest.NewRecorder()
		p.Admin().ServeHTTP(w, httptest.NewRequest(http.MethodGet, probe.Get("path").Str, nil))
		port := container.Get(`ports.#(name=="` + probe.Get("port").Str + `").containerPort`).Raw
		if w.Code != http.StatusOK || !strings.Contains(string(image), "SCPROXY_ADMIN_LISTEN=:"+port+" ") {
			t.Errorf("%s gets %d from port %s", name, w.Code, port)
		}
	}
}

func TestEachServiceReachesItsPods(t *testing.T) {
	objects := readManifests(t)
	for name, kind := range map[string]string{"scproxy": "Deployment", "scproxy-valkey": "StatefulSet"} {
		service, template := objects["Service/"+name].Get("spec"), objects[kind+"/"+name].Get("spec.template")
		port := template.Get(`spec.containers.0.ports.#(name=="` + service.Get("ports.0.targetPort").Str + `")`)
		if !port.Exists() || service.Get("selector").Raw != template.Get("metadata.labels").Raw {
			t.Errorf("the Service %s does not lead to a port of its pods", name)
		}
	}
	store := objects["Deployment/scproxy"].Get(`spec.template.spec.containers.0.env.#(name=="SCPROXY_STORE_URL").value`).Str
	if !strings.HasSuffix(store, "@scproxy-valkey:"+objects["Service/scproxy-valkey"].Get("spec.ports.0.port").Raw) {
		t.Errorf("%s is not Valkey's Service", store)
	}
}
