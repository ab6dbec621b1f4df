-- A batch job in three phases, for heap profiles: it loads orders, indexes them, and keeps a log
-- that grows until it exits. Each phase starts with an eventlog marker.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad (forM_)
import Data.IORef (IORef, modifyIORef', newIORef, readIORef)
import Data.List (foldl')
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Debug.Trace (traceMarkerIO)
import System.Environment (getArgs)
import System.Mem (performMajorGC)

data Order = Order {orderId :: !Int, customer :: String, amount :: !Double}

data LogEntry = LogEntry !Int !Int

loadOrders :: Int -> [Order]
loadOrders count = [Order i (show (i `mod` 997)) (fromIntegral i / 4) | i <- [1 .. count]]

indexOrders :: [Order] -> Map Int Double
indexOrders = foldl' (\index order -> Map.insert (orderId order) (amount order) index) Map.empty

appendLog :: IORef [LogEntry] -> Int -> Int -> IO ()
appendLog entries step count = forM_ [1 .. count] $ \i -> do
  entry <- evaluate (LogEntry step i)
  modifyIORef' entries (entry :)

main :: IO ()
main = do
  [batchSize] <- map read <$> getArgs
  entries <- newIORef []
  let stepCount = 8
      orders = loadOrders (stepCount * batchSize)
      runPhase name action = do
        traceMarkerIO name
        forM_ [1 .. stepCount] $ \step -> do
          _ <- action step
          appendLog entries step (batchSize `div` 2)
          performMajorGC
  runPhase "load" $ \step ->
    evaluate (sum (map (length . customer) (take (step * batchSize) orders)))
  runPhase "index" $ \step -> do
    index <- evaluate (indexOrders (take (step * batchSize) orders))
    performMajorGC
    evaluate (Map.size index)
  runPhase "report" pure
  readIORef entries >>= \entryList -> print (sum [step + i | LogEntry step i <- entryList])
