package proxy

import "github.com/scproxy/scproxy/internal/config"

// Config is everything that can be set. Each field is a key of the TOML file,
// which docs/config.md describes. Start from [DefaultConfig] or [LoadConfig]:
// the zero value is not valid.
type Config = config.Config

// The parts of a [Config].
type (
	// TLSConfig makes the main port serve HTTPS.
	TLSConfig = config.TLSConfig
	// TimeoutConfig limits waiting without progress.
	TimeoutConfig = config.TimeoutConfig
	// UpstreamConfig is one provider's API.
	UpstreamConfig = config.UpstreamConfig
	// ModelConfig applies to the models that match a pattern.
	ModelConfig = config.ModelConfig
	// PriceConfig is a model's prices.
	PriceConfig = config.PriceConfig
	// PricesConfig names a table of prices.
	PricesConfig = config.PricesConfig
	// VoteConfig applies to every vote.
	VoteConfig = config.VoteConfig
	// JudgeConfig sets up the judge option.
	JudgeConfig = config.JudgeConfig
	// BudgetConfig caps spending.
	BudgetConfig = config.BudgetConfig
	// TenantConfig is a named caller.
	TenantConfig = config.TenantConfig
	// StoreConfig says where budgets are counted.
	StoreConfig = config.StoreConfig
	// ReviewConfig switches on the log of doubtful votes.
	ReviewConfig = config.ReviewConfig
	// Duration is a time.Duration that is written as "90s" or "9m".
	Duration = config.Duration
)

// DefaultConfig returns the settings that apply without a file.
func DefaultConfig() Config { return config.Default() }

// LoadConfig reads a TOML file over the defaults, and checks it. An unknown key
// or a bad value is an error that gives its name and line.
func LoadConfig(path string) (Config, error) { return config.Load(path) }

// NewKey returns a new key for a tenant, and its hash for [TenantConfig].
func NewKey() (key, sha256Hex string) { return config.NewKey() }
