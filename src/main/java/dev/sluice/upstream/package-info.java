/**
 * The contract between the agent and a kind of upstream cluster, which is {@link
 * dev.sluice.upstream.UpstreamConnector}.
 *
 * <ul>
 *   <li>Outbound, a connector subscribes to a stream of {@link dev.sluice.upstream.OutboundBatch}. An ack means that
 *       the cluster has stored the batch.
 *   <li>Inbound, a connector publishes a stream of {@link dev.sluice.upstream.InboundPage}. An ack means that the
 *       page's rows are synced. {@link dev.sluice.upstream.TopicPoller} builds that stream from a blocking client.
 *   <li>Failures of the cluster are reported as {@link dev.sluice.upstream.UpstreamException}.
 * </ul>
 *
 * <p>To add a kind of upstream, implement the interface in a new sub-package, list the class in {@code
 * META-INF/services}, and add its settings to {@code config}. No other package knows which kinds exist.
 */
@NullMarked
package dev.sluice.upstream;

import org.jspecify.annotations.NullMarked;
