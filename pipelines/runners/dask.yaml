# A Dask cluster that you have started. Each worker thread engraves one shard at a time, in a child process.
# All workers need the same Rastrum, engravers and fonts, and must reach the output folder.
runner: dask
dask_client_address: tcp://127.0.0.1:8786
dask_connection_timeout: 60
