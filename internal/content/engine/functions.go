package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/core/tree"
)

// allowedSprig names the Sprig functions whose result depends on their arguments alone.
// It is a list of what is allowed so that a new Sprig release adds nothing unseen.
const allowedSprig = `
	abbrev abbrevboth camelcase cat contains hasPrefix hasSuffix initials kebabcase lower nospace plural repeat
	replace snakecase substr swapcase title trim trimAll trimPrefix trimSuffix trunc untitle upper wrap wrapWith
	join sortAlpha split splitList splitn toString toStrings
	adler32sum sha1sum sha256sum sha512sum b32dec b32enc b64dec b64enc
	atoi float64 int int64 toDecimal seq until untilStep
	add add1 add1f addf biggest ceil div divf floor max maxf min minf mod mul mulf round sub subf
	all any coalesce compact default empty ternary mustCompact
	deepCopy deepEqual kindIs kindOf typeIs typeIsLike typeOf mustDeepCopy
	base clean dir ext isAbs urlJoin urlParse semver semverCompare
	dict dig get hasKey merge mergeOverwrite omit pick pluck set unset mustMerge mustMergeOverwrite
	append chunk concat first has initial last list prepend push rest reverse slice tuple uniq without
	mustAppend mustChunk mustFirst mustHas mustInitial mustLast mustPrepend mustPush mustRest mustReverse
	mustSlice mustUniq mustWithout
	regexFind regexFindAll regexMatch regexQuoteMeta regexReplaceAll regexReplaceAllLiteral regexSplit
	mustRegexFind mustRegexFindAll mustRegexMatch mustRegexReplaceAll mustRegexReplaceAllLiteral mustRegexSplit`

// functions returns what templates may call, apart from the encoders, which belong to one run.
func functions() template.FuncMap {
	allowed := template.FuncMap{
		"keys": sortedKeys, "values": sortedValues,
		"fromJson": fromJSON, "mustFromJson": fromJSON, "fromYaml": fromYAML,
		"required": required, "fail": fail,
	}
	all := sprig.TxtFuncMap()
	for name := range strings.FieldsSeq(allowedSprig) {
		allowed[name] = all[name]
	}
	return allowed
}

// failure is a message that is shown without text/template's account of the call.
type failure string

func (f failure) Error() string { return string(f) }

func fail(message string) (string, error) { return "", failure(message) }

func required(message string, value any) (any, error) {
	if value == nil || value == "" {
		return nil, failure(message)
	}
	return value, nil
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = slices.AppendSeq(keys, maps.Keys(dict))
	}
	slices.Sort(keys)
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}

func fromYAML(text string) (any, error) {
	converted, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	return fromJSON(string(converted))
}

func fromJSON(text string) (any, error) {
	value, err := decodeJSON([]byte(text))
	return tree.Map(value, nativeNumber), err
}

// decodeJSON keeps numbers as they are written.
func decodeJSON(text []byte) (any, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("invalid JSON: there is text after the value")
	}
	return value, nil
}

// nativeNumber makes a whole number an int, the type of a template's own literals, and any other a float.
func nativeNumber(leaf any) any {
	written, ok := leaf.(json.Number)
	if !ok {
		return leaf
	}
	if whole, err := strconv.Atoi(written.String()); err == nil {
		return whole
	}
	number, err := written.Float64()
	if err != nil {
		return written
	}
	if number == math.Trunc(number) && math.Abs(number) < math.MaxInt {
		return int(number)
	}
	return number
}
