package lab

import (
	"context"
	"encoding/json"
	"net/http"
)

// EtcdFileSize is the size of etcd's database, with the history that has not been compacted yet.
func (l *Lab) EtcdFileSize(ctx context.Context) (int64, error) {
	var status struct {
		Size int64 `json:"dbSize,string"`
	}
	err := l.askEtcd(ctx, "maintenance/status", struct{}{}, &status)
	return status.Size, err
}

// Stored calls visit with the key and the size of each object that the server keeps in etcd.
func (s *Server) Stored(ctx context.Context, visit func(key string, size int)) error {
	type query struct {
		Key   []byte `json:"key"`
		End   []byte `json:"range_end"`
		Limit int    `json:"limit"`
	}
	// "0" is the character after "/".
	for next := (query{Key: []byte("/" + s.Name + "/"), End: []byte("/" + s.Name + "0"), Limit: 256}); ; {
		var page struct {
			KVs  []struct{ Key, Value []byte }
			More bool
		}
		if err := s.lab.askEtcd(ctx, "kv/range", next, &page); err != nil {
			// etcd refuses an answer of more than 4 MiB.
			if next.Limit /= 4; next.Limit > 0 {
				continue
			}
			return err
		}
		next.Limit = min(next.Limit*2, 256)
		for _, item := range page.KVs {
			visit(string(item.Key), len(item.Value))
			next.Key = append(item.Key, 0)
		}
		if !page.More {
			return nil
		}
	}
}

func (l *Lab) askEtcd(ctx context.Context, path string, question, answer any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	text, err := ask(ctx, http.MethodPost, l.etcdURL+"/v3/"+path, body)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, answer)
}
