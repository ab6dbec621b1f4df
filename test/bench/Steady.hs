-- | Does the same small piece of work again and again. Each line of input is answered with the
-- number of rounds so far, and the time in seconds.
module Main (main) where

import Control.Concurrent (forkIO)
import Control.Exception (evaluate)
import Control.Monad (forM_, unless)
import Data.IORef (newIORef, readIORef, writeIORef)
import qualified Data.Map.Strict as Map
import GHC.Clock (getMonotonicTime)
import System.Environment (getArgs)
import System.IO (BufferMode (LineBuffering), hSetBuffering, isEOF, stdout)

maps :: Int -> Int
maps seed = Map.size (Map.fromList [(key * 7919 `mod` 10007, seed) | key <- [1 .. 2000 :: Int]])

-- | A stack of 800 kB, which is the most work for a sampler.
deep :: Int -> Int
deep seed = go 50000
  where
    go :: Int -> Int
    go 0 = seed
    go depth = go (depth - 1) * depth + 1

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  arguments <- getArgs
  let work = if arguments == ["deep"] then deep else maps
  done <- newIORef 0
  _ <- forkIO . forM_ [1 ..] $ \seed -> evaluate (work seed) >> writeIORef done seed
  putStrLn "ready"
  let answer = do
        ended <- isEOF
        unless ended $ do
          _ <- getLine
          rounds <- readIORef done
          time <- getMonotonicTime
          putStrLn (unwords [show rounds, show time])
          answer
  answer
